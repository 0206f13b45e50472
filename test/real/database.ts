import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

const exec = promisify(execFile);

/** Every cell as text or null. */
export type TextRow = Record<string, string | null>;

/** A database of the PostgreSQL server that run.sh started. */
export class Database {
  private constructor(readonly name: string) {}

  static async create(name: string): Promise<Database> {
    if (!process.env.TRUECOPY_REAL) throw new Error('Run these tests with `npm run test:real`.');
    await exec('createdb', [name]);
    return new Database(name);
  }

  /** Runs the statements in one transaction, and returns what they print. */
  async run(sql: string): Promise<string> {
    const flags = ['--no-psqlrc', '--quiet', '--tuples-only', '--no-align', '--dbname', this.name];
    const { stdout } = await exec('psql', [...flags, '--command', sql], { maxBuffer: 2 ** 26 });
    return stdout;
  }

  /** The table's rows, and each column's SQL type. */
  async read(table: string): Promise<{ types: Record<string, string>; rows: TextRow[] }> {
    const types = JSON.parse(
      await this.run(`SELECT json_object_agg(column_name, udt_name)
        FROM information_schema.columns WHERE table_name = '${table}'`),
    );
    const cells = Object.keys(types).map((column) => `"${column}"::text`);
    const rows = await this.run(`SELECT json_agg(t) FROM (SELECT ${cells} FROM ${table}) t`);
    return { types, rows: JSON.parse(rows) };
  }
}
