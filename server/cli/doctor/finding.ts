// One line of the doctor's report.
export interface Finding {
  topic:
    | 'config'
    | 'engine'
    | 'entrypoint'
    | 'sudo'
    | 'image'
    | 'supervisor'
    | 'network'
    | 'Claude Code'
    | 'gateway'
    | 'port'
    | 'public URL'
    | 'previews'
    | 'sign-in'
    | 'groups'
    | `template${string}`;
  said: string;
  /** Set if something is wrong. */
  fix?: string;
  /** Terminals work all the same. */
  isOptional?: boolean;
}
