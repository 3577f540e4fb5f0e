// A table that becomes a list of cards on a narrow screen.
import type { ComponentChildren } from 'preact';

export interface Column<Item> {
  title: string;
  cell(item: Item): ComponentChildren;
  /** `lead` and `wide` take a whole line of a card, with no title. */
  kind?: 'lead' | 'wide' | 'number';
}

interface TableProps<Item> {
  label: string;
  columns: Column<Item>[];
  items: Item[];
  keyOf(item: Item): string | number;
}

export function Table<Item>({ label, columns, items, keyOf }: TableProps<Item>) {
  return (
    <table class="team-table" aria-label={label}>
      <thead>
        <tr>
          {columns.map(({ title, kind }) => (
            <th key={title} scope="col" class={kind}>
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item) => (
          <tr key={keyOf(item)}>
            {columns.map(({ title, kind, cell }) => (
              <td key={title} class={kind} data-title={title}>
                {cell(item)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
