-- Run on the coordinator for each shard, with the variables shard, host, port and dbname.
CREATE SERVER :"shard" FOREIGN DATA WRAPPER postgres_fdw
	OPTIONS (host :'host', port :'port', dbname :'dbname', async_capable 'true', fetch_size '1000');
CREATE USER MAPPING FOR CURRENT_USER SERVER :"shard";
CREATE FOREIGN TABLE :"shard" () INHERITS (shard_days)
	SERVER :"shard" OPTIONS (schema_name 'public', table_name 'order_days');
