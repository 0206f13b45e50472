import { App } from 'aws-cdk-lib';
import { SettingsError } from '../core/base/errors.js';
import { DemoErpStack, readSettings, Truecopy } from './index.js';

const app = new App();

/** `-c name=false` arrives as text, and a slip must not pass for a yes. */
function isOn(name: string): boolean {
  const value = String(app.node.tryGetContext(name) ?? false);
  if (value === 'true' || value === 'false') return value === 'true';
  throw new SettingsError(`Write -c ${name}=true or -c ${name}=false, not ${value}.`);
}

try {
  if (isOn('demo')) {
    new DemoErpStack(app, 'truecopy-demo-erp');
  } else {
    const settings = readSettings(app.node.tryGetContext('config') ?? 'truecopy.yaml');
    new Truecopy(app, 'Truecopy', { settings, throwaway: isOn('throwaway') });
  }
} catch (error) {
  if (!(error instanceof SettingsError)) throw error;
  console.error(
    `${error.message}\nThe app takes -c config=FILE, -c throwaway=true or -c demo=true.`,
  );
  process.exit(2);
}
