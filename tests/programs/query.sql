CREATE TABLE t AS
  WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600000)
  SELECT i, i * 7919 % 10007 AS k, printf('%x', i * 2654435761) AS s FROM n;
CREATE INDEX by_s ON t(s);
SELECT count(*), sum(c) FROM (SELECT k, count(DISTINCT substr(s, -3)) AS c FROM t GROUP BY k);
SELECT count(*) FROM t a JOIN t b ON a.s = b.s WHERE a.k % 3 = 0;
