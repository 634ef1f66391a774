import { connectionOf } from '../commands/setup';
import { datasetNamed, locationProblem, projectProblem, type Connection } from '../format/connection';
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
  // No job runs, so any of them will do.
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
        ? 'bqopt now uses it when run in this folder.'
        : printable(`To use it, pass --tables ${flags.tables}.`),
    );
  process.exitCode = failures.length > 0 ? EXIT.failure : EXIT.clean;
}

export function tablesQueryCommand(datasets: string[], { project, location }: Partial<Connection>): void {
  const problem = (project === undefined ? undefined : projectProblem(project)) ?? locationProblem(location ?? '');
  if (problem) throw new InputError(problem);
  print(new Optimizer().tablesQuery(datasets, project, location));
}
