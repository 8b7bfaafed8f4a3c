package seaway;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.sql.*;
import java.util.*;

/** A connection whose answers are JSON, since each call from Python is a round trip. */
public class Session {
    public static final ObjectMapper JSON = new ObjectMapper();
    private final Connection connection;

    public Session(String login) throws SQLException {
        connection = Bridge.open(Bridge.parse(login));
    }

    public String facts() throws Exception {
        DatabaseMetaData about = connection.getMetaData();
        Map facts = new HashMap();
        facts.put("quote", about.getIdentifierQuoteString().trim());
        facts.put("folds", about.storesUpperCaseIdentifiers() ? "upper" : about.storesLowerCaseIdentifiers() ? "lower" : "");
        facts.put("has_schemas", Boolean.valueOf(about.supportsSchemasInDataManipulation()));
        facts.put("has_catalogs", Boolean.valueOf(about.supportsCatalogsInDataManipulation()));
        facts.put("has_transactions", Boolean.valueOf(about.supportsTransactions()));
        facts.put("catalog", Objects.toString(connection.getCatalog(), ""));
        try {
            facts.put("schema", Objects.toString(connection.getSchema(), ""));
        } catch (Throwable olderThanJdbc41) {
            facts.put("schema", "");
        }
        return JSON.writeValueAsString(facts);
    }

    public String query(String sql, String values, int limit) throws Exception {
        PreparedStatement statement = prepared(sql, values);
        try {
            statement.setMaxRows(limit);
            return rows(statement.executeQuery());
        } finally {
            statement.close();
        }
    }

    public int update(String sql, String values) throws Exception {
        PreparedStatement statement = prepared(sql, values);
        try {
            return statement.executeUpdate();
        } finally {
            statement.close();
        }
    }

    /** Unlike `execute`, this makes SQLite's driver run every statement of a script. */
    public void script(String sql, boolean asUpdate) throws Exception {
        Statement statement = connection.createStatement();
        try {
            if (asUpdate) statement.executeUpdate(sql); else statement.execute(sql);
        } finally {
            statement.close();
        }
    }

    public String describe(String sql) throws Exception {
        Statement statement = connection.createStatement();
        try {
            ResultSetMetaData about = statement.executeQuery(sql).getMetaData();
            List columns = new ArrayList();
            for (int i = 1; i <= about.getColumnCount(); i++) {
                columns.add(new Object[] {
                    about.getColumnLabel(i), Integer.valueOf(about.getColumnType(i)),
                    Objects.toString(about.getColumnTypeName(i), ""), Integer.valueOf(about.getPrecision(i)),
                    Integer.valueOf(about.getScale(i)), Boolean.valueOf(about.isSigned(i))
                });
            }
            return JSON.writeValueAsString(columns);
        } finally {
            statement.close();
        }
    }

    public String metadata(String what, String catalog, String schema, String table) throws Exception {
        DatabaseMetaData about = connection.getMetaData();
        if (what.equals("schemas")) return rows(about.getSchemas());
        if (what.equals("catalogs")) return rows(about.getCatalogs());
        if (what.equals("tables")) return rows(about.getTables(catalog, schema, "%", null));
        if (what.equals("columns")) return rows(about.getColumns(catalog, schema, table, "%"));
        if (what.equals("primary key")) return rows(about.getPrimaryKeys(catalog, schema, table));
        return rows(about.getIndexInfo(catalog, schema, table, true, true));
    }

    public Loader loader(boolean asText) { return new Loader(connection, asText); }
    public void begin() throws SQLException { connection.setAutoCommit(false); }
    public void commit() throws SQLException { connection.commit(); }

    public void close() throws SQLException {
        try {
            if (!connection.getAutoCommit()) connection.rollback();  // Some drivers would commit.
        } finally {
            connection.close();
        }
    }

    private PreparedStatement prepared(String sql, String valuesJson) throws Exception {
        PreparedStatement statement = connection.prepareStatement(sql);
        List values = (List) JSON.readValue(valuesJson, List.class);
        for (int i = 0; i < values.size(); i++) statement.setObject(i + 1, values.get(i));
        return statement;
    }

    private static String rows(ResultSet found) throws Exception {
        try {
            List rows = new ArrayList();
            int width = found.getMetaData().getColumnCount();
            while (found.next()) {
                String[] row = new String[width];
                for (int i = 0; i < width; i++) row[i] = found.getString(i + 1);
                rows.add(row);
            }
            return JSON.writeValueAsString(rows);
        } finally {
            found.close();
        }
    }
}
