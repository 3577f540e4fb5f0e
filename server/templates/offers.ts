// Who is offered a template.
import type { Template } from '../config/templates.ts';

export interface Candidate {
  /** Their id, and the name or address that is proven to be theirs. Never a display name. */
  names: string[];
  groups: string[];
}

/** Both ways, since either alone would take the Kelvin sign for a K, or a dotless ı for an i. */
const isSameInAnyCase = (a: string, b: string) =>
  a.toLowerCase() === b.toLowerCase() && a.toUpperCase() === b.toUpperCase();

const isSameName = (listed: string, name: string) =>
  listed === name || (listed.includes('@') && isSameInAnyCase(listed, name));

/** An empty list names nobody: taking the last user off a template must not open it to all. */
export function isOffered({ users, groups }: Template, candidate: Candidate): boolean {
  if (!users && !groups) return true;
  const isNamed = users?.some((listed) => candidate.names.some((name) => isSameName(listed, name)));
  return !!(isNamed || groups?.some((group) => candidate.groups.includes(group)));
}
