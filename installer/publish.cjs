// Loaded into Node by `--require` while a publisher runs. It holds back each request that may carry a package until
// looselips has judged it, and changes nothing else: the tool keeps its own proxy, certificates and retries.
"use strict";

const http = require("node:http");
const net = require("node:net");
const { spawnSync } = require("node:child_process");

const JUDGE = process.env.LOOSELIPS_PUBLISH_JUDGE;
const REFUSED = "the upload was refused by looselips";
const REFUSAL = JSON.stringify({ error: REFUSED });
const LOADED = Symbol.for("looselips.publish");

/**
 * Whether the request may go. If not, the judge has said why.
 * @param {string} judge
 * @param {string} url
 * @param {Buffer} body
 * @param {"upload" | "packed"} [stage]
 */
function mayGo(judge, url, body, stage = "upload") {
  if (!body.includes('"_attachments"')) return true;
  return spawnSync(judge, [url, stage], { input: body, stdio: ["pipe", "ignore", "inherit"] }).status === 0;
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

/**
 * Between packing and uploading, npm asks the registry about the package and may log its provenance in public. So the
 * archive is also judged as soon as npm has picked the registry. Should npm's modules change, only this look is lost.
 * @param {string} judge
 */
function watchPacking(judge) {
  /** @type {any} */
  const loader = require("node:module");
  const load = loader._load;
  /** @type {Buffer | undefined} */
  let packed;
  let noteAllowed = () => {};
  /** @type {Promise<void>} */
  const allowed = new Promise((resolve) => (noteAllowed = resolve));

  // npm looks for its own updates while it packs. That waits too, so that a refused call has made no request at all.
  /** @type {(check: Function) => Function} */
  const afterVerdict = (check) => (/** @type {any} */ npm) =>
    npm.command === "publish" ? allowed.then(() => check(npm)) : check(npm);

  /** @type {(pack: Function) => Function} */
  const keepingArchive = (pack) => async (/** @type {any} */ spec, /** @type {any} */ options) => {
    const archive = await pack(spec, options);
    // npm packs a private workspace, and then skips it.
    const isPrivate = spec?.type === "directory" && readManifest(spec.fetchSpec).private;
    packed = options?.npmCommand === "publish" && !isPrivate ? archive : undefined;
    return archive;
  };

  /** @type {(pick: Function) => Function} */
  const judgingArchive = (pick) => (/** @type {any} */ spec, /** @type {any} */ options) => {
    const [registry, archive] = [pick(spec, options), packed];
    packed = undefined;
    if (!archive || !spec?.name || options?.dryRun) return registry;
    const document = { _attachments: { [`${spec.name}-${spec.rawSpec}.tgz`]: { data: archive.toString("base64") } } };
    const url = `${registry.replace(/\/$/, "")}/${spec.name}`;
    if (!mayGo(judge, url, Buffer.from(JSON.stringify(document)), "packed")) {
      throw Object.assign(new Error(REFUSED), { code: "ELOOSELIPS" });
    }
    noteAllowed();
    return registry;
  };

  loader._load = function (/** @type {string} */ name, /** @type {any} */ parent, /** @type {any[]} */ ...rest) {
    const loaded = load.call(this, name, parent, ...rest);
    if (name === "./update-notifier.js" && typeof loaded === "function") return afterVerdict(loaded);
    if (!parent?.filename?.endsWith("/lib/commands/publish.js")) return loaded;
    if (name === "libnpmpack" && typeof loaded === "function") return keepingArchive(loaded);
    if (name !== "npm-registry-fetch") return loaded;
    const pickRegistry = judgingArchive(loaded.pickRegistry);
    return new Proxy(loaded, { get: (target, key) => (key === "pickRegistry" ? pickRegistry : target[key]) });
  };
}

/** @param {string} folder */
function readManifest(folder) {
  return JSON.parse(require("node:fs").readFileSync(`${folder}/package.json`, "utf8").replace(/^\uFEFF/, ""));
}

if (JUDGE && !Reflect.has(globalThis, LOADED)) {
  Reflect.defineProperty(globalThis, LOADED, { value: true });
  watchHttp(JUDGE);
  watchFetch(JUDGE);
  watchPacking(JUDGE);
}
