package testbed

// PostgresChecksum defines the SQL function checksum(bytea), which gives the CRC-32C that the store keeps beside a value.
const PostgresChecksum = `
	CREATE OR REPLACE FUNCTION checksum(value bytea) RETURNS integer LANGUAGE plpgsql AS $$
	DECLARE
		ones CONSTANT bigint = x'ffffffff'::bigint;
		polynomial CONSTANT bigint = x'82f63b78'::bigint;
		sum bigint = ones;
	BEGIN
		FOR i IN 0 .. length(value) - 1 LOOP
			sum = sum # get_byte(value, i);
			FOR step IN 1 .. 8 LOOP
				sum = (sum >> 1) # ((sum & 1) * polynomial);
			END LOOP;
		END LOOP;
		RETURN (sum # ones)::bit(32)::integer;
	END $$;`
