// Which names a secret may not have, and why.

/** What the server sets up for a user's programs. */
export interface Plumbing {
  hasGateway: boolean;
  hasAllowList: boolean;
  /** The operator lets this user run only given programs. */
  lacksShell: boolean;
  /** `sandbox.env` */
  env: Record<string, string>;
}

const PROXY = /^(HTTPS?|ALL|NO)_PROXY$/i;

/** The well-known ones. Any program may have more of its own. */
const RUNS_CODE =
  /^((NODE|PYTHON|PERL|RUBY|LUA|PHP|GIT|LESS|XDG)\w*(OPT\w*|PATH|HOME|LIB|STARTUP|INSPECT|BREAKPOINT|INIT|CONFIG\w*|COMMAND|DIFF|OPEN|CLOSE)|\w*(PAGER|EDITOR|ASKPASS|JAVA_\w*OPTIONS)|BUN_OPTIONS|GIT_SSH|VISUAL|BROWSER|PROMPT_COMMAND|PS\d|ZDOTDIR|(VIM|EX)INIT|GCONV_PATH)$/;
const NEEDS_SHELL = 'It could change what your programs run, and this server gives you no shell.';

const RESERVED: { names: RegExp; only?: Exclude<keyof Plumbing, 'env'>; why: string }[] = [
  { names: /^SANDTERM_/i, why: 'Sandterm uses the names that begin with SANDTERM_.' },
  { names: /^TZ$/, why: 'Choose a time zone in your settings instead.' },
  { names: /^GIT_CONFIG_SYSTEM$/, why: 'It carries your git name and email.' },
  {
    names:
      /^(PATH|HOME|USER|LOGNAME|SHELL|(OLD)?PWD|TERM|COLORTERM|TMUX(_PANE|_TMPDIR)?|SSH_(AUTH_SOCK|CLIENT|CONNECTION|TTY))$/,
    why: "Sandterm sets it for each program. Change it in your shell's profile instead.",
  },
  {
    names: /^((DY)?LD_\w+|(BASH_)?ENV|IFS|CDPATH|PS4|OPTIND|(SHELL|BASH)OPTS|E?UID|PPID|SHLVL|_)$/,
    why: "It would change the scripts that Sandterm runs in your sandbox. Set it in your shell's profile instead.",
  },
  {
    names: /^(ANTHROPIC_(API_KEY|AUTH_TOKEN|BASE_URL)|CLAUDE_CODE_(OAUTH_TOKEN|USE_(BEDROCK|VERTEX|FOUNDRY)))$/,
    only: 'hasGateway',
    why: "Claude Code uses this server's gateway.",
  },
  { names: PROXY, only: 'hasGateway', why: "A proxy would come between Claude Code and this server's gateway." },
  { names: PROXY, only: 'hasAllowList', why: "Your sandbox reaches the network through this server's proxy." },
  {
    names: /^(NODE_OPTIONS|NODE_USE_ENV_PROXY|GIT_SSH_(COMMAND|VARIANT))$/,
    only: 'hasAllowList',
    why: "It sends Node.js or git through this server's proxy.",
  },
  { names: RUNS_CODE, only: 'lacksShell', why: NEEDS_SHELL },
];

export function whyReserved(name: string, plumbing: Plumbing): string | undefined {
  const rule = RESERVED.find(({ names, only }) => names.test(name) && (!only || plumbing[only]));
  const isOperators = plumbing.lacksShell && Object.hasOwn(plumbing.env, name);
  const why = rule?.why ?? (isOperators ? "This server's operator has set it." : undefined);
  return why && `${name} cannot be a secret. ${why}`;
}
