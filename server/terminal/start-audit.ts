// What the audit log says of a terminal's start, once it is known how that went.
import type { Principal } from '../auth/credentials.ts';
import { userError } from '../protocol/errors.ts';
import type { Audit, AuditDetail } from '../store/audit.ts';

export function auditStart(audit: Audit, who: Principal, detail: AuditDetail) {
  // After the first output or the refusal is on its way, since a commit waits for the disk.
  const record = (action: string, more?: AuditDetail) =>
    void setImmediate(() => audit.record(who, action, { ...detail, ...more }));
  return {
    started: () => record('terminal.start'),
    failed(error: unknown) {
      const { code, message } = userError(error);
      record('terminal.start-failed', { error: code, message });
    },
  };
}
