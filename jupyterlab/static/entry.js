// What JupyterLab asks of a prebuilt extension. It is written by hand, so there is nothing to build.
{
  const here = document.currentScript.src;
  const load = (file) => import(new URL(file, here));
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB.rlkit = {
    init() {},
    async get() {
      const parts = await Promise.all(["stills.js", "presenting.js"].map(load));
      return () => ({ __esModule: true, default: parts.map((part) => part.default) });
    },
  };
}
