// Leads Node's own HTTP clients to the proxy of `looselips run`. It is loaded through NODE_OPTIONS.
//
// NODE_USE_ENV_PROXY does that for `fetch` and the global agents in recent versions. This covers older versions, and in
// all versions the agents that a library makes for itself.
'use strict';

/** @typedef {import('net').Socket} Socket */
/** @typedef {(error: Error | null, socket?: Socket) => void} Done */

const address = process.env.LOOSELIPS_PROXY;
if (address && address === process.env.https_proxy) {
  const proxy = new URL(address);
  coverAgents(proxy);
  if (process.allowedNodeEnvironmentFlags.has('--use-env-proxy')) {
    silenceProxyWarning();
  } else if ('fetch' in globalThis) {
    coverFetch(proxy);
  }
}

/** @param {URL} proxy */
function coverAgents(proxy) {
  /** @type {any[]} */
  const clients = [require('http'), require('https')];
  for (const client of clients) {
    const direct = client.Agent.prototype.createConnection;
    const isSecure = client.globalAgent.protocol === 'https:';
    client.Agent.prototype.createConnection = function (/** @type {any[]} */ ...args) {
      const [options, done] = args;
      const hasOwnWay = options?.socket || options?.socketPath || this?.options?.proxyEnv;
      const host = options?.host || 'localhost';
      if (hasOwnWay || typeof done !== 'function' || goesDirect(proxy, host, options.port)) {
        return direct.apply(this, args);
      }
      const secure = (/** @type {Socket} */ socket) => direct.call(this, { ...options, socket });
      tunnel(proxy, host, options.port, isSecure && secure, done);
    };

    // The `ws` package opens its own connection unless it is given an agent.
    const request = client.request;
    client.request = function (/** @type {any} */ options, /** @type {any[]} */ ...rest) {
      if (options?.createConnection && !options.agent && options.headers?.Upgrade === 'websocket') {
        options = { ...options, agent: new client.Agent() };
      }
      return request.call(this, options, ...rest);
    };
  }
}

/**
 * Loading undici takes as long as starting Node, so it waits for the first call.
 * @param {URL} proxy
 */
function coverFetch(proxy) {
  const slot = Symbol.for('undici.globalDispatcher.1');
  const direct = globalThis.fetch;
  /** @type {any} */
  const globals = globalThis;
  let isCovered = false;

  /**
   * @param {{ hostname: string, protocol: string, port: string | number, servername?: string }} server
   * @param {Done} done
   */
  function connect({ hostname, protocol, port, servername }, done) {
    const host = hostname.replace(/^\[|\]$/g, '');
    const isSecure = protocol === 'https:';
    port = Number(port) || (isSecure ? 443 : 80);
    servername ||= require('net').isIP(host) ? undefined : host;
    /** @param {Socket} socket */
    const secure = (socket) => require('tls').connect({ socket, host, servername, ALPNProtocols: ['http/1.1'] });
    /** @type {Done} */
    const whenReady = (error, socket) => {
      if (!socket) return done(error);
      if (!isSecure) return done(null, socket);
      socket.once('error', done).once('secureConnect', () => done(null, socket.off('error', done)));
    };
    if (!goesDirect(proxy, host, port)) {
      return tunnel(proxy, host, port, isSecure && secure, whenReady);
    }
    const socket = require('net').connect({ host, port, noDelay: true });
    socket.once('error', done).once('connect', () => {
      socket.off('error', done);
      whenReady(null, isSecure ? secure(socket) : socket);
    });
  }

  globalThis.fetch = function fetch(...args) {
    if (!isCovered) {
      isCovered = true;
      // This loads undici, which fills the slot. A dispatcher of another kind is the program's own choice.
      new Headers();
      const Agent = globals[slot]?.constructor;
      if (Agent?.name === 'Agent') globals[slot] = new Agent({ connect });
    }
    return direct.apply(this, args);
  };
}

// Node 22 warns of the class that NODE_USE_ENV_PROXY has it use, which the program never asked for.
function silenceProxyWarning() {
  const warn = process.emitWarning;
  process.emitWarning = function (/** @type {any[]} */ ...args) {
    if (args[1]?.code !== 'UNDICI-EHPA') Reflect.apply(warn, this, args);
  };
}

/**
 * @param {URL} proxy
 * @param {string} host
 * @param {number} port
 */
function goesDirect(proxy, host, port) {
  const isProxy = host === proxy.hostname && String(port) === proxy.port;
  return isProxy || (process.env.no_proxy || '').split(',').includes(host);
}

/**
 * Calls `done` with an error, or with a socket to the host, wrapped by `secure` if that is given.
 * @param {URL} proxy
 * @param {string} host
 * @param {number} port
 * @param {false | ((socket: Socket) => Socket)} secure
 * @param {Done} done
 */
function tunnel(proxy, host, port, secure, done) {
  const target = `${host.includes(':') ? `[${host}]` : host}:${port}`;
  const login = Buffer.from(`${proxy.username}:${proxy.password}`).toString('base64');
  const socket = require('net').connect({ host: proxy.hostname, port: Number(proxy.port), noDelay: true });
  const onClose = () => done(new Error(`looselips: the proxy closed the connection to ${target}`));
  const onError = (/** @type {Error} */ error) => {
    socket.off('close', onClose);
    done(error);
  };
  let answer = '';
  function onReadable() {
    answer += socket.read() ?? '';
    if (!answer.includes('\r\n\r\n')) return;
    socket.off('readable', onReadable).off('error', onError).off('close', onClose);
    if (answer.split(' ')[1] === '200') return done(null, secure ? secure(socket) : socket);
    socket.destroy();
    done(new Error(answer.slice(answer.indexOf('\r\n\r\n')).trim() || answer.split('\r\n')[0]));
  }
  socket.on('readable', onReadable).once('error', onError).once('close', onClose);
  socket.write(`CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\nProxy-Authorization: Basic ${login}\r\n\r\n`);
}
