// Loaded into a server under test, in place of the system's resolver, so that no name is asked of a real one.
// HOSTS_FILE has each name's answers in turn, the last of them for ever. Each question is added to HOSTS_FILE.log.
import dns from 'node:dns/promises';
import { appendFileSync, readFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const turns = new Map();
dns.lookup = async (name) => {
  appendFileSync(`${process.env.HOSTS_FILE}.log`, `${name}\n`);
  const answers = JSON.parse(readFileSync(process.env.HOSTS_FILE, 'utf8'))[name];
  if (!answers) throw Object.assign(new Error(name), { code: 'ENOTFOUND' });
  const turn = turns.get(name) ?? 0;
  turns.set(name, turn + 1);
  return [{ address: answers[turn] ?? answers.at(-1), family: 4 }];
};
syncBuiltinESMExports();
