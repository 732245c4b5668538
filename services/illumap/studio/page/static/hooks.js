// Loading, polling and measuring.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { get } from "./api.js";

const REST = 10; // times as long as a call took, so that an open page leaves the cores to its study
const LONGEST_REST = 15_000;
const RETRY = 2000;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const visible = () =>
  document.hidden && new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));

/**
 * Loads `path`, and again after a rest: `every` so many milliseconds, or when `version` has changed.
 * A new `path` or `epoch`, or `reload`, loads at once. Until the reply comes, the last `data` stays, as `stale`.
 */
export function useLoad(path, { load = get, every, version, epoch } = {}) {
  const [state, setState] = useState({});
  const [reloads, setReloads] = useState(0);
  const wake = useRef();
  useEffect(() => wake.current?.(), [version]);
  useEffect(() => {
    let live = Boolean(path);
    (async () => {
      while (live) {
        const [outdated, started] = [new Promise((resolve) => (wake.current = resolve)), performance.now()];
        const result = await load(path).then(
          (data) => ({ data, error: null }),
          (error) => ({ error }),
        );
        if (live) setState((last) => ({ ...last, ...result, path }));
        const rest = sleep(Math.min(REST * (performance.now() - started), LONGEST_REST));
        const pause = result.error ? result.error.passing && RETRY : every;
        await Promise.all([rest, pause ? sleep(pause) : outdated]);
        await visible();
      }
    })();
    return () => (live = false);
  }, [path, epoch, reloads]);
  const stale = state.path !== path;
  return { data: state.data, error: stale ? null : state.error, stale, reload: () => setReloads((n) => n + 1) };
}

/** The outcome of `task`, which runs once `key` has stayed the same for `delay`. */
export function useTask(task, key, delay = 0) {
  const [state, setState] = useState({});
  useEffect(() => {
    let live = true;
    const keep = (result) => live && setState((last) => ({ ...last, ...result, key }));
    const run = () =>
      task().then(
        (data) => keep({ data, error: null }),
        (error) => keep({ error }),
      );
    const timer = setTimeout(run, delay);
    return () => {
      live = false;
      clearTimeout(timer);
    };
  }, [key]);
  const busy = state.key !== key;
  return { data: state.data, error: busy ? null : state.error, busy };
}

const kept = new Map();

/** State that is there again when its view comes back, until the page is reloaded. */
export function useKept(key, initial) {
  const [value, setValue] = useState(kept.has(key) ? kept.get(key) : initial);
  kept.set(key, value);
  return [value, setValue];
}

/** A ref for an element, and its width. */
export function useWidth() {
  const ref = useRef();
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    setWidth(ref.current.clientWidth);
    const observer = new ResizeObserver(([{ target }]) => requestAnimationFrame(() => setWidth(target.clientWidth)));
    observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, width];
}

export function useEvent(name, listener) {
  useLayoutEffect(() => {
    addEventListener(name, listener);
    return () => removeEventListener(name, listener);
  }, []);
}

export function useTitle(title) {
  useEffect(() => void (document.title = `${title} · illumap`), [title]);
}
