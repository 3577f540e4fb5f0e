import type { Services } from '../services.ts';
import type { App } from './types.ts';

export async function gatewayRoutes(_app: App, _services: Services): Promise<void> {}
