import { it } from 'vitest';
import { expectLinesToFollow } from '../support/families.js';

// What does not depend on the engine is tested in test/core/source/odata/child-collection.test.ts.

it('has rows with a set of their own follow their parent, in v2', () =>
  expectLinesToFollow('v2', false));

it('has rows reached only through their parent follow it, in v4', () =>
  expectLinesToFollow('v4', true));
