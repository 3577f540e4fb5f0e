// Writes the JSON Schema of sandterm.yaml into dist/, from the zod schema that the server checks it with.
import { writeFileSync } from 'node:fs';
import { z } from 'zod';
import { SettingsSchema } from '../dist/server/config/schema.js';

const schema = { title: 'sandterm.yaml', ...z.toJSONSchema(SettingsSchema, { io: 'input', target: 'draft-7' }) };
writeFileSync('dist/sandterm.schema.json', `${JSON.stringify(schema, null, 2)}\n`);
