// Loaded into the server's process, to tell what it holds.
import { createRequire } from 'node:module';

process.on('message', (question) => {
  const { user, system } = process.cpuUsage();
  if (question === 'time') return void process.send((user + system) / 1000);
  globalThis.gc();
  process.send({
    files: Object.keys(createRequire(import.meta.url).cache),
    peakBytes: process.resourceUsage().maxRSS * 1024,
    liveBytes: process.memoryUsage().heapUsed,
  });
});
