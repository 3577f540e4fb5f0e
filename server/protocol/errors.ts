// Failures that a user may see: a stable code for programs and a sentence for people.

const HTTP_STATUS = {
  INVALID_FRAME: 400,
  INVALID_REQUEST: 400,
  INVALID_CONFIG: 400,
  INVALID_CWD: 400,
  UNKNOWN_BACKEND: 400,
  UNSUPPORTED: 400,
  UNAUTHORIZED: 401,
  FORBIDDEN: 403,
  READ_ONLY: 403,
  NOT_FOUND: 404,
  PROFILE_NOT_FOUND: 404,
  TERMINAL_NOT_FOUND: 404,
  CHAT_NOT_FOUND: 404,
  PERMISSION_NOT_FOUND: 404,
  CHAT_BUSY: 409,
  CHAT_IN_TERMINAL: 409,
  WRONG_DRIVER: 409,
  CONFLICT: 409,
  TERMINAL_CLOSED: 410,
  TOO_LARGE: 413,
  LIMIT_REACHED: 429,
  COMMAND_NOT_FOUND: 424,
  PUSH_FAILED: 424,
  INTERNAL: 500,
  SANDBOX_UNAVAILABLE: 503,
  SANDBOX_STOPPED: 503,
  SANDBOX_IDLE: 503,
  OUT_OF_MEMORY: 503,
  SERVER_STOPPED: 503,
  STORAGE_FAILED: 507,
  DISK_FULL: 507,
} as const;

export type ErrorCode = keyof typeof HTTP_STATUS;

export class SandtermError<Code extends string = ErrorCode> extends Error {
  override readonly name = 'SandtermError';
  readonly code: Code;

  constructor(code: Code, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }

  get httpStatus(): number {
    return HTTP_STATUS[this.code as ErrorCode] ?? 400;
  }
}

/** What to tell the user about any thrown value. Unexpected errors may hold internals, so those stay in the log. */
export function userError(error: unknown): SandtermError<string> {
  if (error instanceof SandtermError) return error;
  const { code, message } = (error ?? {}) as { code?: unknown; message?: unknown };
  if (typeof code === 'string' && /^(SQLITE_(FULL|IOERR|READONLY|CORRUPT|BUSY)|ENOSPC)/.test(code)) {
    return new SandtermError('STORAGE_FAILED', `The server could not save this: ${message}.`, { cause: error });
  }
  return new SandtermError('INTERNAL', 'The server hit an unexpected error; its log has the cause.', { cause: error });
}
