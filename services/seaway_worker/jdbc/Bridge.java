package seaway;

import java.io.IOException;
import java.sql.*;
import java.util.*;
import java.util.regex.Pattern;

/**
 * The only driver that Spark sees. It opens the vendor's driver in a class loader of its own, because Spark would use
 * the first version of a class for every job. The whole login comes as the password, which Spark never shows.
 */
public class Bridge implements Driver {
    public Connection connect(String url, Properties given) throws SQLException {
        if (!acceptsURL(url)) return null;
        Map login = parse(given.getProperty("password"));
        return (Connection) PlainErrors.around(open(login), Connection.class, login);
    }

    public static Map parse(String login) throws SQLException {
        try {
            return (Map) Session.JSON.readValue(login, Map.class);
        } catch (IOException error) {
            throw new SQLException("The login is not JSON");
        }
    }

    public static Connection open(Map login) throws SQLException {
        Properties properties = new Properties();
        properties.putAll((Map) login.get("properties"));
        Connection connection;
        try {
            connection = DriverLoader.driverFor(login).connect((String) login.get("url"), properties);
        } catch (Throwable error) {
            throw plain(error, login);
        }
        if (connection == null) throw new SQLException("The driver " + login.get("driver") + " does not take such a URL");
        return connection;
    }

    /** Drivers repeat the URL in their errors, so neither the message nor a cause is passed on as it is. */
    public static SQLException plain(Throwable error, Map login) {
        if (!(error instanceof SQLException)) return new SQLException(hidden(error.toString(), login));
        return new SQLException(hidden(error.getMessage(), login), ((SQLException) error).getSQLState());
    }

    private static String hidden(String message, Map login) {
        String text = String.valueOf(message);
        for (Object secret : (List) login.get("secrets")) {
            String word = Pattern.quote((String) secret);
            text = text.replaceAll(((String) secret).length() < 6 ? "(?<!\\w)" + word + "(?!\\w)" : word, "***");
        }
        return text;
    }

    public boolean acceptsURL(String url) { return url.endsWith(":seaway-bridge"); }
    public DriverPropertyInfo[] getPropertyInfo(String url, Properties given) { return new DriverPropertyInfo[0]; }
    public int getMajorVersion() { return 1; }
    public int getMinorVersion() { return 0; }
    public boolean jdbcCompliant() { return false; }
    public java.util.logging.Logger getParentLogger() { return java.util.logging.Logger.getGlobal(); }
}
