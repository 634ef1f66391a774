// Preloaded into a process, it answers any message with the files that the process has loaded.
import { createRequire } from 'node:module';

process.on('message', () => process.send(Object.keys(createRequire(import.meta.url).cache)));
