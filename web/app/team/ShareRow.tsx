// One share link in a list.
import type { CredentialInfo } from '../../client/protocol.ts';
import { Button } from '../ui/Button.tsx';
import { Row, When } from './parts.tsx';

export function ShareRow({
  link: { label, writable, expiresAt },
  onRevoke,
}: {
  link: CredentialInfo;
  onRevoke(): void;
}) {
  const detail = (
    <>
      {writable ? 'Can type' : 'View only'} · expires {expiresAt ? <When at={expiresAt} /> : 'never'}
    </>
  );
  return (
    <Row name={label} detail={detail}>
      <Button variant="danger" label={`Revoke ${label}`} onClick={onRevoke}>
        Revoke
      </Button>
    </Row>
  );
}
