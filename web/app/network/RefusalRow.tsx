// One refused host, for its user or for an admin.
import type { ComponentChildren } from 'preact';
import type { EgressRefusal } from '../../client/protocol.ts';
import { Row, When } from '../team/parts.tsx';
import { BARRED, ruleFor } from './names.ts';

interface RefusalRowProps {
  refusal: EgressRefusal;
  who?: string;
  /** The buttons that allow it, left out where they would not help. */
  children?: ComponentChildren;
}

export function RefusalRow({ refusal, who, children }: RefusalRowProps) {
  const { port, count, lastAt, barred } = refusal;
  const detail = (
    <>
      <bdi>{who ?? 'You'}</bdi> tried {count === 1 ? 'once' : `${count.toLocaleString()} times`} on port {port},{' '}
      <When at={lastAt} />. {barred && BARRED[barred]}
    </>
  );
  return (
    <Row name={ruleFor(refusal)} detail={detail}>
      {!barred && children && <div class="network-actions">{children}</div>}
    </Row>
  );
}
