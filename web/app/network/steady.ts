// Keeps a live list from moving under the pointer, where a click would then allow another host.
import { useRef } from 'preact/hooks';

/** The items in the order in which they were first seen, so that new ones come last. */
export function useSteadyOrder<Item>(items: Item[], keyOf: (item: Item) => string): Item[] {
  const order = useRef<string[]>([]);
  const byKey = new Map(items.map((item) => [keyOf(item), item]));
  order.current = [...new Set([...order.current, ...byKey.keys()])].filter((key) => byKey.has(key));
  return order.current.flatMap((key) => byKey.get(key) ?? []);
}
