// Names for users, of whom several may have the same: an identity provider's names are only labels.
import type { Api } from '../../client/api.ts';
import type { UserInfo } from '../../client/protocol.ts';
import { useRemote } from './remote.ts';

export interface Person {
  id: string;
  name: string;
}
export type NameOf = (person: Person) => string;

const asRead = (name: string) => name.normalize('NFKC').toLowerCase();

/** Gives a person's name, with their id if another of `people` has that name. */
export function namesAmong(people: Person[]): NameOf {
  const holders = new Map<string, Set<string>>();
  for (const { id, name } of people) holders.set(asRead(name), new Set(holders.get(asRead(name))).add(id));
  return ({ id, name }) => ((holders.get(asRead(name))?.size ?? 0) > 1 ? `${name} (${id})` : name);
}

/** Among today's users and those `mentioned`, who may have been purged. */
export function useNames(api: Api, mentioned: Person[]): NameOf {
  const { value } = useRemote<{ users: UserInfo[] }>(api, 'api/admin/users');
  return namesAmong([...(value?.users ?? []), ...mentioned]);
}
