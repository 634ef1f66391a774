import { connectionOf, requireValidNames } from '../commands/setup';
import { datasetNamed, type Connection } from '../format/connection';
import { InputError } from '../format/input-error';
import { printable } from '../format/plain-text';
import { PULLED_TABLES_FOLDER } from '../format/table-files';
import { Optimizer } from '../service/optimizer';
import { complain, EXIT, print } from './output';

export async function pullCommand(datasets: string[], flags: Partial<Connection> & { tables: string }): Promise<void> {
  const { project = process.env.GOOGLE_CLOUD_PROJECT } = flags;
  const projects = datasets.map((name) => datasetNamed(name, project ?? '').projectId);
  if (projects.includes('')) throw new InputError('No project. Name each dataset as project.dataset, or pass --project.');
  const optimizer = new Optimizer();
  // No job runs, so any of the datasets' projects will do.
  optimizer.connect(connectionOf({ ...flags, project: project ?? projects[0] }));
  const showStep = (step: string): void => {
    if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${step}`);
  };
  const { saved, failures } = await optimizer.pullTables(datasets, flags.tables, showStep).finally(() => showStep(''));
  print(printable(saved.map((line) => `${line}\n`).join('')));
  failures.forEach(complain);
  if (saved.length > 0)
    console.error(
      flags.tables === PULLED_TABLES_FOLDER
        ? 'bqopt now uses this metadata when you run it in this folder.'
        : printable(`To use this metadata, pass --tables ${flags.tables}.`),
    );
  process.exitCode = failures.length > 0 ? EXIT.failure : EXIT.clean;
}

export function tablesQueryCommand(datasets: string[], { project, location }: Partial<Connection>): void {
  requireValidNames({ project, location });
  print(new Optimizer().tablesQuery(datasets, project, location));
}
