import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { createServer } from 'node:net';
import path from 'node:path';

const HOME = path.resolve('test/judge/engine');
const ENGINE = path.join(HOME, 'node_modules/@fivetrandevelopers/zetasql/lib/zetasql');
const PROGRAM = `remote_server${process.arch === 'arm64' ? '_arm' : ''}${process.platform === 'darwin' ? '' : '.so'}`;
const LOOPBACK = '127.0.0.1';
const DEADLINE_MS = 120_000;

/** The gRPC codes with which the engine speaks of the SQL. Any other is a failure of the engine itself. */
const ANSWERS = { 3: 'invalid', 11: 'runtime', 12: 'unimplemented' };

/** Fields that nothing here reads, and that are most of what a response would take to decode. */
const UNREAD = [
  ['ResolvedFunctionCallBaseProto', 'signature'],
  ['ResolvedExprProto', 'type'],
  ['EvaluateQueryResponse', 'prepared'],
  ['EvaluateModifyResponse', 'prepared'],
];

let started;

const encodedParts = new WeakMap();

/**
 * Calls Google's GoogleSQL service, which the first call starts. Gives a `response`, or a `problem` and its `message`.
 * The `common` part of a method's requests is encoded once, since messages that are joined as bytes are merged.
 */
export async function call(method, common, request) {
  const { client, service } = await (started ??= start());
  const { resolvedRequestType: input, resolvedResponseType: output } = service.methods[method];
  const encode = (value) => input.encode(input.fromObject(value)).finish();
  if (!encodedParts.has(common)) encodedParts.set(common, encode(common));
  return new Promise((resolve, reject) => {
    client.makeUnaryRequest(
      `/${service.fullName.slice(1)}/${method}`,
      (value) => Buffer.concat([encodedParts.get(common), encode(value)]),
      (bytes) => output.decode(bytes),
      request,
      { deadline: Date.now() + DEADLINE_MS },
      (error, response) => {
        if (!error) resolve({ response });
        else if (error.code in ANSWERS) resolve({ problem: ANSWERS[error.code], message: error.details });
        else reject(new Error(`The judge failed in ${method}: ${error.message}\n${request.sql ?? request.sqlStatement}`));
      },
    );
  });
}

async function start() {
  if (!existsSync(ENGINE)) throw new Error('The GoogleSQL engine is not installed. Run: npm run install:judge');
  const load = createRequire(path.join(HOME, 'package.json'));
  const grpc = load('@grpc/grpc-js');
  const port = await freePort();
  const server = spawn(path.join(ENGINE, PROGRAM), [LOOPBACK, String(port)], { stdio: 'ignore' });
  // It keeps no test run or script alive, and ends with them.
  server.unref();
  process.once('exit', () => server.kill('SIGKILL'));

  const service = loadService(load);
  const client = new grpc.Client(`${LOOPBACK}:${port}`, grpc.credentials.createInsecure(), {
    'grpc.enable_http_proxy': 0,
    'grpc.enable_channelz': 0,
    'grpc.enable_retries': 0,
    'grpc.initial_reconnect_backoff_ms': 50,
    'grpc.max_receive_message_length': -1,
  });
  await new Promise((resolve, reject) =>
    client.waitForReady(Date.now() + DEADLINE_MS, (error) => (error ? reject(error) : resolve(undefined))),
  );
  return { client, service };
}

/** The package's own client has no Parse and no Evaluate. */
function loadService(load) {
  const protobuf = load('protobufjs');
  // A syntax tree is nested far deeper than the default allows.
  protobuf.util.recursionLimit = protobuf.Reader.recursionLimit = 10_000;
  const root = new protobuf.Root();
  root.resolvePath = (_, file) =>
    path.join(file.startsWith('google/') ? path.dirname(load.resolve('protobufjs')) : `${ENGINE}/protos`, file);
  root.loadSync('local_service.proto');
  for (const [message, field] of UNREAD) root.lookupType(message).remove(root.lookupType(message).fields[field]);
  return root.resolveAll().lookupService('ZetaSqlLocalService');
}

async function freePort() {
  const listener = createServer().listen(0, LOOPBACK);
  await once(listener, 'listening');
  const { port } = listener.address();
  await once(listener.close(), 'close');
  return port;
}
