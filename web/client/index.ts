// `sandterm/client`: terminals and chats for any page. docs/embedding.md describes it.
export { SandtermError } from '../../server/protocol/errors.ts';
export { Api, type ApiOptions } from './api.ts';
