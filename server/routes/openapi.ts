// The OpenAPI description, generated from the schemas of the routes that are added after it.
import swagger from '@fastify/swagger';
import { jsonSchemaTransform } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { VERSION } from '../package.ts';
import { ErrorBodySchema } from '../protocol/api.ts';
import type { Services } from '../services.ts';
import { type App, allow } from './types.ts';

export async function openApiRoutes(app: App, { config }: Services): Promise<void> {
  await app.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'Sandterm', version: VERSION },
      servers: [{ url: config.publicUrl ?? '/' }],
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    },
    transform(route) {
      const { access } = route.route.config ?? {};
      const isOpen = access === 'open' || access === 'probe';
      const success = route.schema?.response ?? { '2xx': z.unknown().describe('Done') };
      const schema = {
        ...route.schema,
        description: isOpen ? 'Open to anyone.' : `Needs at least the role ${access}.`,
        security: isOpen ? [] : [{ token: [] }],
        response: { ...success, default: ErrorBodySchema.describe('A failure, with its cause') },
      };
      return jsonSchemaTransform({ ...route, schema });
    },
  });
  app.get('/api/openapi.json', { config: allow('user'), schema: { summary: 'This description' } }, () => app.swagger());
}
