// The page's one button. With an icon and no text, `label` is its name and its tooltip.
import type { ComponentProps } from 'preact';
import { Icon, type IconName } from './Icon.tsx';

type ButtonProps = Omit<ComponentProps<'button'>, 'class' | 'icon'> & {
  variant?: 'plain' | 'primary' | 'danger' | 'quiet';
  icon?: IconName;
  label?: string;
  class?: string;
};

export function Button({ variant, icon, label, class: extra = '', children, ...rest }: ButtonProps) {
  const look = children ? (variant ?? 'plain') : `${variant ?? 'quiet'} square`;
  return (
    <button type="button" class={`button ${look} ${extra}`} aria-label={label} title={label} {...rest}>
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
