// Calls the console's routes. Each answers with lines of JSON that hold a value or a failure.

/** @typedef {Record<string, string | string[] | number | boolean | undefined>} Params */

export class Failure extends Error {
  /** @param {FailureBody} body */
  constructor(body) {
    super(body.message);
    this.kind = body.kind;
  }
}

/** @param {unknown} error */
export function asFailure(error) {
  return error instanceof Failure ? error : new Failure({ kind: "other", message: String(error) });
}

/** @param {Params} params */
export function encode(params) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (Array.isArray(value)) {
      value.forEach((each) => query.append(name, each));
    } else if (value) {
      query.set(name, String(value));
    }
  }
  return query.toString();
}

/**
 * Yields the values of an answer as they come. With a body, the request is a POST.
 * @template T
 * @param {string} route
 * @param {Params} params
 * @param {AbortSignal} signal
 * @param {object} [body]
 * @returns {AsyncGenerator<T>}
 */
export async function* stream(route, params, signal, body) {
  for await (const line of lines(`api/${route}?${encode(params)}`, signal, body)) {
    signal.throwIfAborted();
    /** @type {{value: T, failure?: FailureBody, warnings?: string[]}} */
    const envelope = JSON.parse(line);
    if (envelope.failure) {
      throw new Failure(envelope.failure);
    }
    for (const warning of envelope.warnings ?? []) {
      window.dispatchEvent(new CustomEvent("serverwarning", { detail: warning }));
    }
    yield envelope.value;
  }
}

/**
 * Returns the one value of an answer.
 * @template T
 * @param {string} route
 * @param {Params} params
 * @param {AbortSignal} signal
 * @param {object} [body]
 * @returns {Promise<T>}
 */
export async function call(route, params, signal, body) {
  for await (const value of /** @type {AsyncGenerator<T>} */ (stream(route, params, signal, body))) {
    return value;
  }
  throw consoleIsGone();
}

export function consoleIsGone() {
  return new Failure({ kind: "unreachable", message: "the console's own program does not answer; is it still running?" });
}

/**
 * @param {string} url
 * @param {AbortSignal} signal
 * @param {object} [body]
 */
async function* lines(url, signal, body) {
  const request = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const lost = () => {
    signal.throwIfAborted();
    throw consoleIsGone();
  };
  // The page's own policy of no referrer would make some browsers leave the Origin of a POST out.
  const response = await fetch(url, { ...request, signal, referrerPolicy: "strict-origin" }).catch(lost);
  if (!response.ok || !response.body) {
    throw new Failure({ kind: "other", message: await response.text() });
  }
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let rest = ""; ; ) {
      const { done, value } = await reader.read().catch(lost);
      if (done) {
        return;
      }
      const parts = value.split("\n");
      parts[0] = rest + parts[0];
      rest = parts.pop() ?? "";
      yield* parts;
    }
  } finally {
    reader.cancel().catch(() => {}); // it fails if the connection has already
  }
}
