using { o2c } from '../db/schema';

// Lower than the page that Truecopy asks for, so the server pages by its own links.
@cds.query.limit: { default: 100, max: 100 }
service Sales {
  entity Customers  as projection on o2c.Customers;
  entity Products   as projection on o2c.Products;
  entity Prices     as projection on o2c.Prices;
  entity Orders     as projection on o2c.Orders;
  entity OrderItems as projection on o2c.OrderItems;
  entity Invoices   as projection on o2c.Invoices;
}
