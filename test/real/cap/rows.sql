-- Numbers stay within 15 digits, because CAP passes them through floats on PostgreSQL.
CREATE FUNCTION uuid_of(seed text) RETURNS text RETURN md5(seed)::uuid::text;

CREATE FUNCTION awkward(n int) RETURNS text RETURN (ARRAY[
  'Müller & Söhne', 'O''Brien', '"quoted", with a comma', E'two\r\nlines\tand a tab', '株式会社 🚚',
  '', ' padded ', NULL, 'null', 'false', '123', '{"a": 1}', E'back\\slash', '100% + 1 = ?#',
  '<b>bold</b>', '/Date(0)/', '2026-01-01T00:00:00Z', '''); DROP TABLE orders; --'
])[1 + n % 18];

CREATE FUNCTION stamp_of(n int) RETURNS timestamp
RETURN timestamp '2024-02-28 22:00:00' + n * interval '37 minutes 1.003 seconds';

INSERT INTO o2c_customers
  (id, createdat, createdby, modifiedat, modifiedby, name, note, creditlimit, isblocked, since,
   address_street, address_city)
SELECT uuid_of('customer' || n), stamp_of(n), 'import', stamp_of(n + 9), awkward(n + 1), awkward(n),
  repeat(awkward(n + 2), n), (ARRAY[0, -0.01, 9999999999999.99, NULL, n * 10.1])[1 + n % 5],
  (ARRAY[true, false, NULL])[1 + n % 3],
  (ARRAY['1899-12-31', '1970-01-01', '2024-02-29', '9999-12-31', NULL]::date[])[1 + n % 5],
  n || ' High Street', awkward(n + 3)
FROM generate_series(1, 130) n;

INSERT INTO o2c_products (id, createdat, modifiedat, name, descr, weightkg, gtin)
SELECT n, stamp_of(n), stamp_of(n), 'Product ' || n, awkward(n),
  (ARRAY[0.1, 1e-7, 1.5e21, NULL, n])[1 + n % 5], 400638133393100 + n
FROM generate_series(1, 120) n;

INSERT INTO o2c_products_texts (locale, id, name, descr)
SELECT locale, n, word || ' ' || n, awkward(n + 5)
FROM generate_series(1, 120) n, (VALUES ('de', 'Erzeugnis'), ('fr', 'Produit')) words (locale, word)
WHERE n % 10 <> 0;

-- A past, a present and a future slice of each price.
INSERT INTO o2c_prices (product_id, currency, validfrom, validto, amount)
SELECT n, currency, validfrom::timestamp, validto::timestamp, n * factor
FROM generate_series(1, 50) n, unnest(ARRAY['EUR', 'JPY']) currency, (VALUES
  ('2019-01-01', '2021-07-01 12:30:00', 1.0001),
  ('2021-07-01 12:30:00', '2200-01-01', 1.25),
  ('2200-01-01', '9999-12-31', 2)
) slices (validfrom, validto, factor);

INSERT INTO o2c_orders (id, createdat, modifiedat, number, customer_id, orderedon, total, ispaid)
SELECT uuid_of('order' || n), stamp_of(n), stamp_of(n), n, uuid_of('customer' || 1 + n % 130),
  date '2024-01-01' + n, n * 19.99, n % 2 = 0
FROM generate_series(1, 350) n;

INSERT INTO o2c_orderitems (parent_id, position, product_id, quantity, remark)
SELECT uuid_of('order' || n), line * 10, 1 + n * line % 120, line * 1.125, awkward(n + line)
FROM generate_series(1, 350) n, generate_series(1, n % 4) line;

INSERT INTO o2c_invoices
  (company, fiscalyear, number, createdat, modifiedat, sale_id, postedat, cutoff, amount)
SELECT (ARRAY['acme', 'Zeta', 'Ärzte', 'O''Neil & Co'])[1 + n % 4], 2023 + n % 3,
  (ARRAY['INV/', 'inv ', 'CR#', '5%+'])[1 + n / 4 % 4] || n, stamp_of(n), stamp_of(n),
  uuid_of('order' || n), date_trunc('second', stamp_of(n)),
  (ARRAY['00:00:00', '17:30:05', '23:59:59', NULL]::time[])[1 + n % 4], n * -19.99 + 1000
FROM generate_series(1, 260) n;
