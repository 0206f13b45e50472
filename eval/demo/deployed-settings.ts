import { erpSettings } from '../erp/settings.js';

/** The text of the truecopy.yaml that copies the demo's ERP, once that is deployed at `origin`. */
export function deployedErpSettingsText(origin: string): string {
  return JSON.stringify(erpSettings(origin));
}
