// Compares a user's recordings with the lines that their recorded terminal confirmed.
import { strangersIn } from './typist.ts';
import type { User } from './user.ts';

/** The output of all their recordings, oldest first, cut at each marker. */
async function stretchesOf(user: User): Promise<string[]> {
  const stretches = [''];
  const { recordings } = (await user.api('GET /api/recordings')).body;
  for (const { id } of recordings.toReversed()) {
    const [, ...events] = (await user.api(`GET /api/recordings/${id}`)).body.trim().split('\n');
    for (const [, kind, data] of events.map((line: string) => JSON.parse(line))) {
      if (kind === 'm') stretches.push('');
      if (kind === 'o') stretches[stretches.length - 1] += data;
    }
  }
  return stretches;
}

/** A line may be missing only where a marker says that output was left out, as on a full disk. */
export async function auditRecordings(user: User) {
  const stretches = await stretchesOf(user);
  const numbers = stretches.map((stretch) => [...stretch.matchAll(/ok(\d+)\./g)].map((match) => Number(match[1])));
  const kept = new Set(numbers.flat());
  const gaps = numbers.slice(1).map((_, index) => {
    const after = Math.max(0, ...numbers.slice(0, index + 1).flat());
    return { after, before: Math.min(...[...kept].filter((line) => line > after)) };
  });
  const confirmed = user.typists.filter(({ kind }) => kind === 'recorded').flatMap((typist) => typist.confirmed);
  const missing = confirmed.filter((line) => !kept.has(line));
  const lost = missing.filter((line) => !gaps.some(({ after, before }) => after < line && line < before));
  return {
    kept: confirmed.length - missing.length,
    inGaps: missing.length - lost.length,
    lost: lost.map((line) => `${user.id}: line ${line}`),
    strangers: stretches.flatMap((stretch) => strangersIn(stretch, user)),
  };
}
