# With the recipes of docs/tools.md, a migration creates a view, a later one widens columns under
# it, and the tool then has nothing more to propose.

use strict;
use warnings;

use lib 'test/lib';
use File::Basename qw(dirname);
use MatviewTest qw(start_node sql is_same_rows);
use PostgreSQL::Test::Utils;
use Test::More;
use ToolTest qw(find_program write_files run_tool);

my $python = $ENV{PYTHON} // '/usr/bin/python3';
my $node = start_node('tools', extension => 0);
my $query = 'SELECT shop, sum(amount) AS total FROM orders GROUP BY shop';
my $create = "CREATE MATERIALIZED VIEW sales WITH (matview_ch.live) AS $query";

sub has_modules
{
	my ($modules) = @_;

	return IPC::Run::run([ $python, '-c', "import $modules" ], '2>', \my $errors);
}

sub new_project
{
	my ($name) = @_;

	sql($node, "CREATE DATABASE $name");
	sql($node, 'CREATE EXTENSION matview_ch', $name);
	return $node->basedir . "/$name";
}

sub check_widened
{
	my ($name) = @_;

	sql($node, q{INSERT INTO orders (shop, amount) VALUES ('the longest name yet', 5000000000), ('a', 1)}, $name);
	is_same_rows($node, 'TABLE sales', $query, "$name: the view has the wider values", $name);
	return;
}

SKIP:
{
	skip 'Django is not installed', 1 if !has_modules('django, psycopg2');
	my $project = new_project('django');
	my @manage = ($python, '-m', 'django');
	my $models = <<~'PY';
		from django.db import models

		class Order(models.Model):
		    shop = models.CharField(max_length=5)
		    amount = models.IntegerField()
		    class Meta:
		        db_table = "orders"

		class Sales(models.Model):
		    shop = models.TextField(primary_key=True)
		    total = models.BigIntegerField()
		    class Meta:
		        db_table = "sales"
		        managed = False
		PY
	local $ENV{DJANGO_SETTINGS_MODULE} = 'settings';

	write_files($project, 'shop/models.py' => $models, 'shop/__init__.py' => '', 'settings.py' => <<~'PY');
		SECRET_KEY = "test"
		INSTALLED_APPS = ["shop"]
		DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
		DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "django"}}
		PY
	run_tool($node, $project, 'Django writes a first migration', @manage, qw(makemigrations shop));
	write_files($project, 'shop/models.py' => $models =~ s/=5/=50/rx =~ s/\.IntegerField/.BigIntegerField/rx,
		'shop/migrations/0002_sales.py' => <<~"PY");
		from django.db import migrations

		class Migration(migrations.Migration):
		    dependencies = [("shop", "0001_initial")]
		    operations = [migrations.RunSQL("$create", "DROP MATERIALIZED VIEW sales")]
		PY
	run_tool($node, $project, 'and one that widens', @manage, 'makemigrations');
	run_tool($node, $project, 'applies them', @manage, 'migrate');
	check_widened('django');
	run_tool($node, $project, 'proposes nothing more', @manage, qw(makemigrations --check --dry-run));
	sql($node, 'TRUNCATE orders', 'django');
	run_tool($node, $project, 'and can go back', @manage, qw(migrate shop zero));
}

SKIP:
{
	skip 'Alembic is not installed', 1 if !has_modules('alembic, psycopg2');
	my $project = new_project('alembic');
	my @alembic = ($python, '-m', 'alembic');

	write_files(
		$project,
		'alembic.ini' => "[alembic]\nscript_location = .\n",
		'script.py.mako' => <<~'MAKO',
			from alembic import op
			import sqlalchemy as sa
			revision = ${repr(up_revision)}
			down_revision = ${repr(down_revision)}
			def upgrade():
			    ${upgrades or "pass"}
			MAKO
		'env.py' => <<~'PY',
			import sqlalchemy as sa
			from alembic import context

			metadata = sa.MetaData()
			sa.Table("orders", metadata, sa.Column("shop", sa.String(50)), sa.Column("amount", sa.BigInteger))

			def include_name(name, type_, parent_names):
			    return not (type_ == "table" and name.startswith("_mv_"))

			with sa.create_engine("postgresql+psycopg2://").connect() as connection:
			    context.configure(connection, target_metadata=metadata, compare_type=True, include_name=include_name)
			    with context.begin_transaction():
			        context.run_migrations()
			PY
		'versions/first.py' => <<~"PY");
			from alembic import op
			import sqlalchemy as sa
			revision, down_revision = "first", None
			def upgrade():
			    op.create_table("orders", sa.Column("shop", sa.String(5)), sa.Column("amount", sa.Integer))
			    op.execute("$create")
			PY
	run_tool($node, $project, 'Alembic creates a view', @alembic, qw(upgrade head));
	run_tool($node, $project, 'writes a migration that widens', @alembic, qw(revision --autogenerate --rev-id wider));
	run_tool($node, $project, 'applies it', @alembic, qw(upgrade head));
	check_widened('alembic');
	run_tool($node, $project, 'compares again', @alembic, qw(revision --autogenerate --rev-id last));
	unlike(slurp_file(glob "$project/versions/last*.py"), qr/op\./x, 'and proposes nothing more');
}

SKIP:
{
	my $kit = find_program('drizzle-kit') or skip 'drizzle-kit is not installed', 1;
	my $project = new_project('drizzle');
	my $schema = <<~'TS';
		import { bigint, integer, pgTable, pgView, text, varchar } from "drizzle-orm/pg-core";
		export const orders = pgTable("orders", { shop: varchar({ length: 5 }), amount: integer() });
		export const sales = pgView("sales", { shop: text(), total: bigint({ mode: "number" }) }).existing();
		TS

	write_files($project, 'schema.ts' => $schema, 'drizzle.config.json' => <<~'JSON');
		{"dialect": "postgresql", "schema": "schema.ts", "out": "drizzle",
		 "dbCredentials": {"url": "postgresql:///drizzle"}, "tablesFilter": ["!_mv_*"]}
		JSON
	symlink dirname(dirname($kit)), "$project/node_modules" or BAIL_OUT("symlink: $!");
	run_tool($node, $project, 'drizzle-kit writes a first migration', $kit, 'generate');
	run_tool($node, $project, 'an empty one', $kit, qw(generate --custom --name sales));
	write_files($project, 'drizzle/0001_sales.sql' => "$create;\n",
		'schema.ts' => $schema =~ s/:\ 5\ /: 50 /rx =~ s/integer\(\)/bigint({ mode: "number" })/rx);
	run_tool($node, $project, 'and one that widens', $kit, 'generate');
	run_tool($node, $project, 'applies them', $kit, 'migrate');
	check_widened('drizzle');
	like(run_tool($node, $project, 'compares with its snapshot', $kit, 'generate'),
		qr/No\ schema\ changes/x, 'and proposes nothing more');
	like(run_tool($node, $project, 'compares with the database', $kit, 'push'),
		qr/No\ changes\ detected/x, 'and proposes nothing there');
}

done_testing();
