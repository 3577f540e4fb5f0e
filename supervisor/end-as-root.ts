// Run through sudo by roots.ts. Argument: the trees to end, as JSON.
import type { Tree } from './protocol.ts';
import { endTree } from './trees.ts';

const trees: Tree[] = JSON.parse(process.argv[2] ?? '[]');
await Promise.all(trees.map((tree) => endTree(tree)));
