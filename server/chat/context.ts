// What a conversation is given by the registry of chats.
import type { UserMemory } from '../memory/budget.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Audit } from '../store/audit.ts';
import type { Backend, Offer, Outcome } from './backend.ts';
import type { Checkpoints } from './checkpoints.ts';
import type { History } from './history.ts';
import type { ProgressStore } from './progress-store.ts';
import type { Review } from './review/review.ts';
import type { ChatStore } from './store.ts';
import type { Subscribers } from './subscribers.ts';

export interface ConversationContext {
  store: ChatStore;
  history: History;
  checkpoints: Checkpoints;
  progress: ProgressStore;
  review: Review;
  backend: Backend;
  audit: Audit;
  /** The owner's. */
  subscribers: Subscribers;
  sandbox: Sandbox;
  memory: UserMemory;
  keepWarmMs(): number;
  /** Changes with the user's secrets and time zone. */
  variablesRevision(): number;
  /** Frees a place for one more process of this user's, or throws. */
  makeRoom(): void;
  /** Sends a message that was asked for earlier. False if that credential no longer holds. */
  sendAs(credentialId: string, text: string): boolean;
  /** Logs an unexpected error, and returns what the user is told of any. */
  explain(error: unknown): Outcome;
  onOffer(offer: Offer): void;
  onStateChange(): void;
  onFinished(outcome: Outcome): void;
}
