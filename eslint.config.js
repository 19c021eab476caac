import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { files: ["src/**"], languageOptions: { globals: { ...globals.browser, uPlot: "readonly" } } },
  {
    files: ["checks/**", "tests/**"],
    languageOptions: { globals: { ...globals.browser, ...globals.node } },
  },
];
