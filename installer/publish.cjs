// Loaded into Node by `--require` while a publisher runs. It holds back each request that may carry a package until
// looselips has judged it, and changes nothing else: the tool keeps its own proxy, certificates and retries.
"use strict";

const http = require("node:http");
const net = require("node:net");
const { spawnSync } = require("node:child_process");

const JUDGE = process.env.LOOSELIPS_PUBLISH_JUDGE;
const REFUSAL = JSON.stringify({ error: "the upload was refused by looselips" });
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

/**
 * Answers in the registry's place. npm would try again after an error, and does not after this status.
 * @param {http.ClientRequest} request
 */
function refuse(request) {
  const response = new http.IncomingMessage(new net.Socket());
  const rawHeaders = ["content-type", "application/json"];
  const headers = Object.fromEntries([rawHeaders]);
  Object.assign(response, { statusCode: 403, statusMessage: "Forbidden", headers, rawHeaders, complete: true });
  response.push(REFUSAL);
  response.push(null);
  process.nextTick(() => {
    request.emit("response", response);
    request.removeAllListeners("error").on("error", () => {});
    request.destroy();
  });
  return request;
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
    if (!mayGo(judge, urlOf(this), body)) return refuse(this);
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
    if ((typeof body === "string" || body instanceof Uint8Array) && !mayGo(judge, url, Buffer.from(body))) {
      return new Response(REFUSAL, { status: 403 });
    }
    return fetch(resource, options);
  };
}

if (JUDGE && !Reflect.has(globalThis, LOADED)) {
  Reflect.defineProperty(globalThis, LOADED, { value: true });
  watchHttp(JUDGE);
  watchFetch(JUDGE);
}
