import { vi } from 'vitest';
import type { Role, Task } from '../../core/base/task.js';
import type { invoke } from '../../core/run/invoke.js';

// On AWS an invocation has the source or the engine, never both. The scenarios get the same here,
// so all that one step leaves for the next must pass through S3.
vi.mock('../../core/run/invoke.js', async (importOriginal) => {
  const original = await importOriginal<{ invoke: typeof invoke }>();
  const nextRoles = new WeakMap<Task, Role>();
  const withOneRole: typeof invoke = async (task, settings, ports, deadlineMs) => {
    const lacking = nextRoles.get(task) === 'engine' ? 'source' : 'engine';
    const handoff = await original.invoke(
      task,
      settings,
      { ...ports, [lacking]: undefined },
      deadlineMs,
    );
    if (handoff.next !== 'done') nextRoles.set(task, handoff.next);
    return handoff;
  };
  return { ...original, invoke: withOneRole };
});
