package seaway;

import java.io.FileInputStream;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.sql.*;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.util.*;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.*;
import org.apache.arrow.vector.ipc.ArrowStreamReader;

/**
 * Binds the rows of an Arrow file to statements, in their order and in the caller's transaction, which Spark's own
 * writer cannot join. The last column says which step each row takes: see `Step` in seaway.connectors.jdbc.engine.
 */
public class Loader {
    private static final int BATCH_ROWS = 1000;
    private final Connection connection;
    private final Map statements = new HashMap();
    private final boolean asText;
    private FieldVector[] columns;

    public Loader(Connection connection, boolean asText) {
        this.connection = connection;
        this.asText = asText;
    }

    public void load(String path, String stepsJson) throws Exception {
        List steps = (List) Session.JSON.readValue(stepsJson, List.class);
        RootAllocator memory = new RootAllocator();
        ArrowStreamReader reader = new ArrowStreamReader(new FileInputStream(path), memory);
        try {
            while (reader.loadNextBatch()) {
                VectorSchemaRoot batch = reader.getVectorSchemaRoot();
                columns = (FieldVector[]) batch.getFieldVectors().toArray(new FieldVector[0]);
                IntVector taken = (IntVector) columns[columns.length - 1];
                for (int first = 0; first < batch.getRowCount(); ) {
                    Map step = (Map) steps.get(taken.get(first));
                    int end = endOfRun(taken, first, numbers(step.get("key")));
                    apply(step, first, end);
                    first = end;
                }
            }
        } finally {
            reader.close();
            memory.close();
            for (Object statement : statements.values()) ((Statement) statement).close();
        }
    }

    /** A run's updates all come before its inserts, so no key may be in it twice. */
    private int endOfRun(IntVector taken, int first, int[] key) {
        Set seen = new HashSet();
        int row = first;
        for (; row < taken.getValueCount() && row - first < BATCH_ROWS && taken.get(row) == taken.get(first); row++) {
            if (key.length == 0) continue;
            List values = new ArrayList(key.length);
            for (int column : key) {
                Object value = columns[column].getObject(row);
                values.add(value instanceof byte[] ? (Object) ByteBuffer.wrap((byte[]) value) : value);
            }
            if (!seen.add(values)) break;
        }
        return row;
    }

    private void apply(Map step, int first, int end) throws SQLException {
        Map main = (Map) step.get("statement");
        PreparedStatement statement = statement(main);
        int[] bound = numbers(main.get("columns"));
        for (int row = first; row < end; row++) bind(statement, bound, row).addBatch();
        int[] counts = statement.executeBatch();
        Map otherwise = (Map) step.get("otherwise");
        String complaint = (String) step.get("if_missing");
        if (otherwise == null && complaint.isEmpty()) return;
        int[] otherBound = otherwise == null ? null : numbers(otherwise.get("columns"));
        PreparedStatement other = null;
        for (int row = first; row < end; row++) {
            int count = counts[row - first];
            if (count == Statement.SUCCESS_NO_INFO && otherBound != null) count = bind(statement, bound, row).executeUpdate();
            if (count != 0) continue;
            if (otherBound == null) throw new SQLException(complaint);
            if (other == null) other = statement(otherwise);
            bind(other, otherBound, row).addBatch();
        }
        if (other != null) other.executeBatch();
    }

    private PreparedStatement statement(Map statement) throws SQLException {
        String sql = (String) statement.get("sql");
        if (!statements.containsKey(sql)) statements.put(sql, connection.prepareStatement(sql));
        return (PreparedStatement) statements.get(sql);
    }

    private PreparedStatement bind(PreparedStatement statement, int[] bound, int row) throws SQLException {
        for (int i = 0; i < bound.length; i++) {
            FieldVector column = columns[bound[i]];
            if (column.isNull(row)) statement.setNull(i + 1, sqlType(column));
            else set(statement, i + 1, column, row);
        }
        return statement;
    }

    private void set(PreparedStatement statement, int place, FieldVector column, int row) throws SQLException {
        if (column instanceof BigIntVector) statement.setLong(place, ((BigIntVector) column).get(row));
        else if (column instanceof VarCharVector) statement.setString(place, column.getObject(row).toString());
        else if (column instanceof IntVector) statement.setInt(place, ((IntVector) column).get(row));
        else if (column instanceof Float8Vector) statement.setDouble(place, ((Float8Vector) column).get(row));
        else if (column instanceof Float4Vector) statement.setFloat(place, ((Float4Vector) column).get(row));
        else if (column instanceof BitVector) statement.setBoolean(place, ((BitVector) column).get(row) != 0);
        else if (column instanceof VarBinaryVector) statement.setBytes(place, ((VarBinaryVector) column).get(row));
        else if (column instanceof DecimalVector) {
            BigDecimal number = (BigDecimal) column.getObject(row);
            if (asText) statement.setString(place, number.toPlainString()); else statement.setBigDecimal(place, number);
        } else {
            // Never java.sql.Timestamp and its kin, which have a time zone and the Julian calendar.
            Object moment = moment(column, row);
            if (!asText) {
                try {
                    statement.setObject(place, moment);
                    return;
                } catch (SQLException olderThanJdbc42) {
                    // Every driver takes text.
                }
            }
            statement.setString(place, text(moment));
        }
    }

    private static Object moment(FieldVector column, int row) {
        if (column instanceof DateDayVector) return LocalDate.ofEpochDay((long) ((DateDayVector) column).get(row));
        if (column instanceof TimeMicroVector) return LocalTime.ofNanoOfDay(1000L * ((TimeMicroVector) column).get(row));
        long micros = ((TimeStampVector) column).get(row);
        int nanos = 1000 * (int) Math.floorMod(micros, 1000000L);
        LocalDateTime local = LocalDateTime.ofEpochSecond(Math.floorDiv(micros, 1000000L), nanos, ZoneOffset.UTC);
        return column instanceof TimeStampMicroTZVector ? (Object) local.atOffset(ZoneOffset.UTC) : (Object) local;
    }

    private static String text(Object moment) {
        if (moment instanceof OffsetDateTime) return text(((OffsetDateTime) moment).toLocalDateTime()) + "+00:00";
        if (moment instanceof LocalTime) return DateTimeFormatter.ISO_LOCAL_TIME.format((LocalTime) moment);
        if (moment instanceof LocalDate) return moment.toString();
        return ((LocalDateTime) moment).toLocalDate().toString() + " " + text(((LocalDateTime) moment).toLocalTime());
    }

    private static int sqlType(FieldVector column) {
        if (column instanceof VarCharVector) return Types.VARCHAR;
        if (column instanceof VarBinaryVector) return Types.VARBINARY;
        if (column instanceof BitVector) return Types.BOOLEAN;
        if (column instanceof DateDayVector) return Types.DATE;
        if (column instanceof TimeMicroVector) return Types.TIME;
        return column instanceof TimeStampVector ? Types.TIMESTAMP : Types.NUMERIC;
    }

    private static int[] numbers(Object json) {
        List list = (List) json;
        int[] numbers = new int[list.size()];
        for (int i = 0; i < numbers.length; i++) numbers[i] = ((Integer) list.get(i)).intValue();
        return numbers;
    }
}
