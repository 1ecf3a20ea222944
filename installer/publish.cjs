// Loaded into Node by `--require` while a publisher runs. It holds back each request that may carry a package until
// looselips has judged it, and changes nothing else: the tool keeps its own proxy, certificates and retries.
"use strict";

const http = require("node:http");
const { spawnSync } = require("node:child_process");

const JUDGE = process.env.LOOSELIPS_PUBLISH_JUDGE;
const LOADED = Symbol.for("looselips.publish");

/**
 * Whether the request may go. If not, the judge has said why.
 * @param {string} judge
 * @param {string} url
 * @param {Buffer} body
 */
function mayGo(judge, url, body) {
  if (!body.includes('"_attachments"')) return true;
  return spawnSync(judge, [url], { input: body, stdio: ["pipe", "ignore", "inherit"] }).status === 0;
}

/** No tool takes this code for a fault of the network, so none tries again. */
function refusal() {
  return Object.assign(new Error("the upload was refused by looselips"), { code: "ELOOSELIPS" });
}

/** @param {http.ClientRequest} request */
function mayCarryPackage(request) {
  return ["PUT", "POST"].includes(request.method) && /json/i.test(String(request.getHeader("content-type")));
}

/**
 * On the way to a proxy, the path is the whole URL.
 * @param {http.ClientRequest} request
 */
function urlOf(request) {
  return request.path.startsWith("/") ? `${request.protocol}//${request.getHeader("host")}${request.path}` : request.path;
}

/** @param {string} judge */
function watchHttp(judge) {
  /** @type {any} */
  const prototype = http.ClientRequest.prototype;
  const { write, end } = prototype;
  /** @type {WeakMap<object, Buffer[]>} */
  const held = new WeakMap();

  /** @type {(request: object, chunk: any, encoding: any) => Buffer[]} */
  const hold = (request, chunk, encoding) => {
    const chunks = held.get(request) ?? [];
    if (chunk && typeof chunk !== "function") {
      chunks.push(Buffer.from(chunk, typeof encoding === "string" ? /** @type {BufferEncoding} */ (encoding) : undefined));
    }
    held.set(request, chunks);
    return chunks;
  };

  prototype.write = function (/** @type {any[]} */ ...args) {
    if (this.writableEnded || !mayCarryPackage(this)) return write.apply(this, args);
    hold(this, args[0], args[1]);
    const done = args.find((arg) => typeof arg === "function");
    if (done) process.nextTick(done);
    return true;
  };

  prototype.end = function (/** @type {any[]} */ ...args) {
    if (this.writableEnded || !mayCarryPackage(this)) return end.apply(this, args);
    const written = [...(held.get(this) ?? [])];
    const body = Buffer.concat(hold(this, args[0], args[1]));
    held.delete(this);
    if (!mayGo(judge, urlOf(this), body)) return this.destroy(refusal());
    for (const chunk of written) write.call(this, chunk);
    return end.apply(this, args);
  };
}

/** @param {string} judge */
function watchFetch(judge) {
  const { fetch } = globalThis;
  if (!fetch) return;
  globalThis.fetch = async (resource, options) => {
    const body = options?.body;
    const url = resource instanceof Request ? resource.url : String(resource);
    if ((typeof body === "string" || body instanceof Uint8Array) && !mayGo(judge, url, Buffer.from(body))) throw refusal();
    return fetch(resource, options);
  };
}

if (JUDGE && !Reflect.has(globalThis, LOADED)) {
  Reflect.defineProperty(globalThis, LOADED, { value: true });
  watchHttp(JUDGE);
  watchFetch(JUDGE);
}
