/** Settings travel as a file beside the bundle, because Lambda caps the environment at 4 KB. */
export const SETTINGS_FILE = 'settings.json';
export const CERTIFICATES_FILE = 'source-ca.pem';

export type FunctionEnvironment = {
  readonly TRUECOPY_BUCKET: string;
  readonly TRUECOPY_CODE_VERSION: string;
  readonly TRUECOPY_TOPIC_ARN: string;
  /** Set where the settings have `alerts.daily`. */
  readonly TRUECOPY_DAILY_TOPIC_ARN?: string;
};
