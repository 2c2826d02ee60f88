// Numbers as the terminal gives them, for what only the page can work out.

function threeFigures(value, units, step) {
  let index = 0;
  for (; value >= 999.5 && index + 1 < units.length; index++) value /= step;
  const decimals = index === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[index]}`;
}

export const whole = (number) => Math.round(number).toLocaleString("en");
export const size = (bytes) => threeFigures(bytes, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"], 1024);

export function duration(ns) {
  if (ns < 600e9) return threeFigures(ns, ["ns", "µs", "ms", "s"], 1000);
  const minutes = Math.round(ns / 60e9);
  return minutes < 60 ? `${minutes} min` : `${whole(Math.floor(minutes / 60))} h ${minutes % 60} min`;
}

export function percent(share) {
  if (share > 0 && share < 0.01) return "<1%";
  return share > 0.99 && share < 1 ? ">99%" : `${Math.round(share * 100)}%`;
}

/** A time since the beginning, with the digits that tell it from one `stepNs` away. */
export function moment(ns, stepNs) {
  const decimals = Math.min(9, Math.max(0, Math.ceil(9 - Math.log10(stepNs) - 1e-9)));
  const [seconds, fraction] = (Math.max(0, ns) / 1e9).toFixed(decimals).split(".");
  const rest = fraction ? `.${fraction.match(/.{1,3}/g).join("\u202f")}` : "";
  if (seconds < 60 && stepNs < 15e9) return `${seconds}${rest} s`;
  const [h, m, s] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  const two = (number) => String(number).padStart(2, "0");
  return `${h ? `${h}:${two(m)}` : m}:${two(s)}${rest}`;
}
