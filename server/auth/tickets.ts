// Single-use, short-lived stand-ins for a credential, for the one place where it must go in a URL: a socket.
import { TICKET_LIFETIME_MS } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import { hashSecret, newSecret } from './secrets.ts';

export const MAX_TICKETS_PER_CREDENTIAL = 1000;

const keyOf = (ticket: string) => hashSecret(ticket).toString('hex');

export class Tickets {
  private readonly open = new Map<string, { credentialId: string; expiresAt: number }>();

  issue(credentialId: string): string {
    let held = 0;
    for (const [key, ticket] of this.open) {
      if (ticket.expiresAt <= Date.now()) this.open.delete(key);
      else if (ticket.credentialId === credentialId) held++;
    }
    if (held >= MAX_TICKETS_PER_CREDENTIAL) {
      throw new SandtermError('LIMIT_REACHED', `You have ${held} unused tickets. Use them, or wait 30 seconds.`);
    }
    const ticket = newSecret();
    this.open.set(keyOf(ticket), { credentialId, expiresAt: Date.now() + TICKET_LIFETIME_MS });
    return ticket;
  }

  /** The id of the credential that the ticket stands for. */
  redeem(ticket: string): string | undefined {
    const found = this.open.get(keyOf(ticket));
    this.open.delete(keyOf(ticket));
    return found && found.expiresAt > Date.now() ? found.credentialId : undefined;
  }
}
