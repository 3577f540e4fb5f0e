// A button that opens a menu, with the keys that menus have.
import { type ComponentChildren, createContext } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button } from './Button.tsx';
import { Icon, type IconName } from './Icon.tsx';

const CloseMenu = createContext(() => {});
const EDGE_PX = 8;

interface MenuProps {
  icon: IconName;
  label: string;
  id?: string;
  children: ComponentChildren;
}

export function Menu({ icon, label, id, children }: MenuProps) {
  const [isOpen, setOpen] = useState(false);
  const anchor = useRef<HTMLDivElement>(null);
  const list = useRef<HTMLDivElement>(null);
  /** Where the focus was: usually a terminal, which gets it back. */
  const opener = useRef<Element | null>(null);
  const items = () => [...(list.current?.querySelectorAll<HTMLElement>('[role^=menuitem]') ?? [])];
  const close = () => {
    setOpen(false);
    if (opener.current instanceof HTMLElement) opener.current.focus();
  };

  useLayoutEffect(() => {
    if (!list.current || !anchor.current) return;
    opener.current = document.activeElement;
    const { left } = anchor.current.getBoundingClientRect();
    list.current.style.left = `${Math.min(0, innerWidth - EDGE_PX - list.current.offsetWidth - left)}px`;
    items()[0]?.focus();
    const closeOutside = ({ target }: Event) => anchor.current?.contains(target as Node) || setOpen(false);
    addEventListener('pointerdown', closeOutside, true);
    return () => removeEventListener('pointerdown', closeOutside, true);
  }, [isOpen]);

  const onKeyDown = (event: KeyboardEvent) => {
    const all = items();
    const at = all.indexOf(document.activeElement as HTMLElement);
    const next = { ArrowDown: at + 1, ArrowRight: at + 1, ArrowUp: at - 1, ArrowLeft: at - 1, Home: 0, End: -1 }[
      event.key
    ];
    if (event.key === 'Tab') {
      setOpen(false);
      anchor.current?.querySelector('button')?.focus();
      return;
    }
    if (event.key === 'Escape') close();
    else if (next !== undefined) all.at(next % all.length)?.focus();
    else return;
    event.preventDefault();
  };

  return (
    <div class="menu-anchor" ref={anchor}>
      <Button
        id={id}
        icon={icon}
        label={label}
        aria-haspopup="menu"
        aria-expanded={isOpen}
        onMouseDown={(event) => event.preventDefault()}
        onClick={() => (isOpen ? close() : setOpen(true))}
      />
      {isOpen && (
        <div class="menu" role="menu" aria-label={label} ref={list} onKeyDown={onKeyDown}>
          <CloseMenu.Provider value={close}>{children}</CloseMenu.Provider>
        </div>
      )}
    </div>
  );
}

interface MenuItemProps {
  icon: IconName;
  /** Its shortcut. */
  keys?: string;
  onSelect(): void;
  children: ComponentChildren;
}

export function MenuItem({ icon, keys, onSelect, children }: MenuItemProps) {
  const close = useContext(CloseMenu);
  const select = () => {
    close();
    onSelect();
  };
  return (
    <button type="button" class="menu-item" role="menuitem" tabIndex={-1} aria-keyshortcuts={keys} onClick={select}>
      <Icon name={icon} />
      <span>{children}</span>
      {keys && <small aria-hidden="true">{keys}</small>}
    </button>
  );
}
