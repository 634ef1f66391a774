// Runs the command line from the bytecode that the build saved, because compiling it takes longer than checking a few files.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { Script } from 'node:vm';

const filename = path.join(__dirname, 'cli.js');
// Another version of Node.js ignores the bytecode, and compiles the source.
const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData: readFileSync(`${filename}.cache`) });
(script.runInThisContext() as (require: NodeJS.Require, dirname: string, filename: string) => void)(require, __dirname, filename);
