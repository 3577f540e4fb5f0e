// What a conversation is given by the registry of chats.
import type { UserMemory } from '../memory/budget.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Backend, Offer, Outcome } from './backend.ts';
import type { History } from './history.ts';
import type { Recorder } from './recorder.ts';
import type { Review } from './review/review.ts';
import type { Room } from './room.ts';

export interface ConversationContext {
  history: History;
  recorder: Recorder;
  /** The owner's. */
  room: Room;
  review: Review;
  /** A reload replaces it, so do not keep it. */
  readonly backend: Backend;
  sandbox: Sandbox;
  memory: UserMemory;
  keepWarmMs(): number;
  /** Changes with the user's secrets and time zone. */
  variablesRevision(): number;
  /** Frees a place for one more process of this user's, or throws. */
  makeRoom(): void;
  isCurrent(credentialId: string): Promise<boolean>;
  /** Sends a message that was asked for earlier. */
  sendAs(credentialId: string, text: string): void;
  /** Logs an unexpected error, and returns what the user is told of any. */
  explain(error: unknown): Outcome;
  onOffer(offer: Offer): void;
  onStateChange(): void;
  onFinished(outcome: Outcome): void;
}
