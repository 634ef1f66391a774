import type { ProxySetting } from '../format/connection';

const THIS_MACHINE = ['localhost', '127.0.0.1', '[::1]'];
/** A Google Cloud virtual machine gets its credentials from these hosts, which a proxy cannot reach. */
const METADATA_SERVERS = ['metadata.google.internal', 'metadata.google.internal.', '169.254.169.254'];

let inherited: Record<string, string | undefined> = {};

/**
 * Sends calls to Google through `proxy`, or by default through the environment's proxy. Returns false if `proxy` cannot be
 * used. It sets environment variables, because nothing else reaches every HTTP client that a login may use.
 */
export function useProxy(proxy: ProxySetting | undefined): boolean {
  for (const [name, value] of Object.entries(inherited)) {
    if (value === undefined) Reflect.deleteProperty(process.env, name);
    else process.env[name] = value;
  }
  inherited = {};
  if (!proxy) return true;
  const { url, exceptions } = proxy;
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) return false;
  const direct = [
    process.env.NO_PROXY ?? process.env.no_proxy ?? [],
    // In the editor's setting, a name covers its subdomains.
    exceptions.flatMap((host) => [host, host.replace(/^\*?\.?/, '.')]),
    THIS_MACHINE.includes(new URL(url).hostname) ? [] : THIS_MACHINE,
    METADATA_SERVERS,
  ];
  for (const [name, value] of Object.entries({ HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: direct.flat().join(',') })) {
    inherited[name] = process.env[name];
    process.env[name] = value;
  }
  return true;
}
