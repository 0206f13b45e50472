/** The settings file, where `--config` names none. */
export const DEFAULT_CONFIG = 'truecopy.yaml';
