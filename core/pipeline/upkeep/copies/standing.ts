import type { Ports } from '../../../base/ports.js';
import type { EntitySettings, Settings } from '../../../settings/settings.js';
import { encodeDocument } from '../../../storage/documents.js';
import { layout } from '../../../storage/layout.js';
import { endRead, forgetStaged, leaveSettings } from '../../../storage/state/entity-transitions.js';
import { loadEntityState } from '../../../storage/state/load.js';
import { changeRegister, type Register } from '../../../storage/state/register.js';
import type { Standing } from '../../../storage/state/run.js';
import { withRestoredViews } from './restored-views.js';
import { type Stores, surveyCopies } from './survey.js';

/** Comes before the entity's state is loaded, since it may change that. */
export function followSettings(settings: Settings, ports: Ports): Promise<Register> {
  return changeRegister(ports, async (stored) => {
    const { register, moved } = await surveyCopies(settings, ports, stored);
    for (const view of moved) await markAsLeft(view, ports);
    return withRestoredViews(register, ports.engine);
  });
}

export function standingOf({ copies, staleViews }: Register, entity: EntitySettings): Standing {
  const own = copies.find(({ view }) => view === entity.view);
  const formers = copies
    .filter((copy) => copy.hasLeft && copy.entity === entity.name)
    .map(({ view, isInherited }) => ({ view, isInherited }));
  const advised = formers.at(-1)?.view ?? `${entity.view}_2`;
  return {
    ...(staleViews.length > 0 && { hasStaleViews: true }),
    ...(own?.hasLeft && {
      objection:
        `entities.${entity.name}: its view, ${own.view}, holds the copy of ${own.entity}, and a name stays with its copy. ` +
        `Write \`view: ${advised}\`. If it is ${own.entity} under another name, keep the old name and write \`path: ${entity.path}\`.`,
    }),
    ...(formers.length > 0 && { formers }),
    withdrawnBy: own?.withdrawnBy,
  };
}

async function markAsLeft(view: string, ports: Stores): Promise<void> {
  for (;;) {
    const { state, version } = await loadEntityState(view, ports);
    if (state.hasLeft) return;
    leaveSettings(state);
    if (state.read && !state.read.write) {
      for (const batch of [state.read.readId, layout.listedKeysOf(state.read.readId)]) {
        await ports.objects.discardStaged(layout.batch(view, batch));
        forgetStaged(state, batch);
      }
      endRead(state);
    }
    if (await ports.state.write(layout.entityState(view), encodeDocument(state), version)) return;
  }
}
